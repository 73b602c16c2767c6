/* Files of numbers and strings. THDiskFile.h and THMemoryFile.h open them. */
#ifndef TH_FILE_H
#define TH_FILE_H

#include "THStorage.h"

typedef struct THFile THFile;

TH_API int THFile_isOpened(THFile *self);
TH_API int THFile_isReadable(THFile *self);
TH_API int THFile_isWritable(THFile *self);

/* A file starts as text. */
TH_API void THFile_binary(THFile *self);
TH_API void THFile_ascii(THFile *self);
TH_API int THFile_isBinary(THFile *self);

/* In text, this puts spaces between the numbers of one write and a newline after it, which a read
 * takes. It starts on. */
TH_API void THFile_autoSpacing(THFile *self);
TH_API void THFile_noAutoSpacing(THFile *self);
TH_API int THFile_isAutoSpacing(THFile *self);

/* A short transfer, or a failure to seek or flush, sets a flag. Unless the file is quiet, it is an
 * error too. */
TH_API void THFile_quiet(THFile *self);
TH_API void THFile_pedantic(THFile *self);
TH_API int THFile_isQuiet(THFile *self);
TH_API int THFile_hasError(THFile *self);
TH_API void THFile_clearError(THFile *self);

/* In bytes, from 0. */
TH_API void THFile_seek(THFile *self, size_t position);
TH_API void THFile_seekEnd(THFile *self);
TH_API size_t THFile_position(THFile *self);

TH_API void THFile_synchronize(THFile *self);
TH_API void THFile_close(THFile *self);
/* Closes the file if it is open, without reporting a failure. */
TH_API void THFile_free(THFile *self);

/* `format` is "*a" for the rest of the file, or "*l" for a line without its newline. `str` gets a
 * block for THFree, with no terminator, or NULL if the length is 0. */
TH_API size_t THFile_readStringRaw(THFile *self, const char *format, char **str);
TH_API size_t THFile_writeStringRaw(THFile *self, const char *str, size_t size);

#define TH_FILE_NAME_(verb, form) TH_CONCAT_4(THFile_, verb, Real, form)

#define TH_GENERIC_FILE "generic/THFile.h"
#include "THGenerateStoredTypes.h"

#endif
