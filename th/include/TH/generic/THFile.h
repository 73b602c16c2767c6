/* Included once per element type by THFile.h: THFile_readFloat, THFile_readFloatRaw,
 * THFile_readFloatScalar and so on. Bytes and Chars are raw even in text. A transfer gives how many
 * elements it moved. */

TH_API size_t TH_FILE_NAME_(read, )(THFile *self, THStorage *storage);
TH_API size_t TH_FILE_NAME_(write, )(THFile *self, THStorage *storage);
TH_API size_t TH_FILE_NAME_(read, Raw)(THFile *self, real *data, size_t n);
TH_API size_t TH_FILE_NAME_(write, Raw)(THFile *self, real *data, size_t n);
TH_API real TH_FILE_NAME_(read, Scalar)(THFile *self);
TH_API void TH_FILE_NAME_(write, Scalar)(THFile *self, real scalar);
