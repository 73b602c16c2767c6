/* Files on disk, and pipes. */
#ifndef TH_DISK_FILE_H
#define TH_DISK_FILE_H

#include "THFile.h"

/* `mode` is "r", "w", which truncates, or "rw", which keeps the contents. With `quiet`, a failure
 * gives NULL, and a success a quiet file. */
TH_API THFile *THDiskFile_new(const char *name, const char *mode, int quiet);
/* `name` is a command for the shell, and `mode` is "r" or "w". */
TH_API THFile *THPipeFile_new(const char *name, const char *mode, int quiet);

TH_API const char *THDiskFile_name(THFile *self);
TH_API void THDiskFile_noBuffer(THFile *self);

TH_API int THDiskFile_isLittleEndianCPU(void);
TH_API int THDiskFile_isBigEndianCPU(void);

/* These affect binary mode only. A long takes 4 or 8 bytes, or its own size for 0; in 4 bytes, only
 * its low bits are kept. */
TH_API void THDiskFile_nativeEndianEncoding(THFile *self);
TH_API void THDiskFile_littleEndianEncoding(THFile *self);
TH_API void THDiskFile_bigEndianEncoding(THFile *self);
TH_API void THDiskFile_longSize(THFile *self, int size);

#endif
