# Python's limit on recursion counts calls, and ours take far more stack than it allows for. So each
# way in checks what is left, before it reaches a large frame or an argument that can run code.


cdef extern from "base/stack.h":
    enum: TH_STACK_PER_CALL
    bint th_stack_is_known_roomy()
    size_t th_stack_left()


cdef inline int check_stack() except -1:
    if not th_stack_is_known_roomy() and th_stack_left() < TH_STACK_PER_CALL:
        refuse_stack()
    return 0


cdef int refuse_stack() except -1
