/* Ends a file of operations: defines the kernels of its OPS, and TABLE, which lists them. */
OPS(DEFINE_KERNELS)

/* These stay in the text of a formula, for cuda/device/formulas.cuh to define. */
#undef WRAP
#undef REAL
#undef STEPS
#undef YIELD
#undef INFINITY
#undef NAN
#undef bool

#define TEXT(...) #__VA_ARGS__
#define ONLY_TEXT(result) TEXT(result)
#define THIRD_TEXT(result, is_special, slow_result) TEXT(slow_result)
#ifdef HOST_ONLY
#define LAST_TEXT(...) NULL
#else
#define LAST_TEXT(...) FOURTH(__VA_ARGS__, THIRD_TEXT, , ONLY_TEXT, )(__VA_ARGS__)
#endif

#define LIST_KERNEL(Type, Element, name) [TH_##Type] = name##_##Type,
#define LIST_ENTRY(name, SIGNATURE, TYPES, ...)                                                    \
    {#name, SIGNATURE(FIELDS), {TYPES(LIST_KERNEL, name)}, LAST_TEXT(__VA_ARGS__)},

const th_op_entry *TH_OWN(TABLE)(void)
{
    static const th_op_entry entries[] = {OPS(LIST_ENTRY){0}};
    return entries;
}
