"""An exception in place of a stack overflow."""


cdef int refuse_stack() except -1:
    raise RecursionError(
        f"pyth needs {TH_STACK_PER_CALL >> 10} KB of stack, and this thread has "
        f"{th_stack_left() >> 10} KB left; recurse less, or raise threading.stack_size"
    )
