/* Ends a family: defines the kernels of its LINES, and the function FAMILY that gives their rows.
 */
LINES(DEFINE_KERNELS)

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
#define THIRD_TEXT(result, is_hard, hard_result) TEXT(hard_result)
#define LAST_TEXT(...) THIRD_OR_LATER(__VA_ARGS__, THIRD_TEXT, , ONLY_TEXT, )(__VA_ARGS__)

#define LIST_KERNEL(Type, Element, name) [TH_##Type] = name##_##Type,
#define LIST_ROW(name, FORM, TYPES, ...)                                                           \
    {#name, FORM(FIELDS), {TYPES(LIST_KERNEL, name)}, LAST_TEXT(__VA_ARGS__)},

const th_map_row *TH_OWN(FAMILY)(void)
{
    static const th_map_row rows[] = {LINES(LIST_ROW){0}};
    return rows;
}
