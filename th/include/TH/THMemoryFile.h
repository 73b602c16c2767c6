/* Files held in a storage, which ends with a NUL that is not part of the contents. */
#ifndef TH_MEMORY_FILE_H
#define TH_MEMORY_FILE_H

#include "THFile.h"

/* `mode` is "r", "w" or "rw". The storage is retained. */
TH_API THFile *THMemoryFile_new(const char *mode);
TH_API THFile *THMemoryFile_newWithStorage(THCharStorage *storage, const char *mode);

/* Trims the storage to the contents and the NUL, and lends it. */
TH_API THCharStorage *THMemoryFile_storage(THFile *self);

/* As THDiskFile_longSize. */
TH_API void THMemoryFile_longSize(THFile *self, int size);

#endif
