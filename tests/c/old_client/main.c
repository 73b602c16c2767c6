/* A program as Torch7's extensions were written, in the subset of C that is C++ too. */
#include <TH.h>
#include <THMath.h>
#include <setjmp.h>

#define layer_(name) TH_CONCAT_4(layer_, Real, _, name)

static jmp_buf landing;
static long live_blocks;

static void on_error(const char *message, void *data)
{
    (void)data;
    printf("error: %.24s\n", message);
    longjmp(landing, 1);
}

static void on_argument_error(int number, const char *message, void *data)
{
    printf("argument %d, ", number);
    on_error(message, data);
}

static void *take_block(void *context, ptrdiff_t size)
{
    ++*(long *)context;
    return malloc(size);
}

static void give_block_back(void *context, void *block)
{
    --*(long *)context;
    free(block);
}

static THAllocator counting = {take_block, NULL, give_block_back};

#include "generic/layer.c"
#include <THGenerateFloatTypes.h>

int main(void)
{
    THSetErrorHandler(on_error, NULL);
    THSetArgErrorHandler(on_argument_error, NULL);
    layer_Float_demonstrate();
    layer_Double_demonstrate();
    printf("%ld blocks are left\n", live_blocks);
    return 0;
}
