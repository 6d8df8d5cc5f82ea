#include "probe/recording/codec.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

#include <stdlib.h>
#include <zstd.h>

enum {
    FRAME_DESCRIPTOR_AT = 4,
    FRAME_HAS_CHECKSUM = 1 << 2,
};

struct codec {
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
};

struct codec *codec_open(enum codec_effort effort, struct error *error)
{
    struct codec *codec = must_calloc(1, sizeof *codec);
    *codec = (struct codec){ZSTD_createCCtx(), ZSTD_createDCtx()};
    if (!codec->packer || !codec->unpacker) {
        codec_close(codec);
        error_set(error, "there is no memory for a recording. Close other programs.");
        return NULL;
    }
    ZSTD_CCtx_setParameter(codec->packer, ZSTD_c_compressionLevel, (int)effort);
    ZSTD_CCtx_setParameter(codec->packer, ZSTD_c_checksumFlag, 1);
    return codec;
}

void codec_close(struct codec *codec)
{
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->packer);
    ZSTD_freeDCtx(codec->unpacker);
    free(codec);
}

size_t codec_pack(struct codec *codec, const struct record_list *plain, uint8_t packed[CHUNK_PACKED_LIMIT])
{
    const size_t size = ZSTD_compress2(codec->packer, packed, CHUNK_PACKED_LIMIT, plain->bytes, plain->size);
    return ZSTD_isError(size) ? 0 : size;
}

bool codec_unpack(struct codec *codec, const struct chunk_head *head, const uint8_t *packed,
                  struct record_list *plain)
{
    plain->size = 0;
    if (head->packed_size <= FRAME_DESCRIPTOR_AT || load_le32(packed) != ZSTD_MAGICNUMBER ||
        !(packed[FRAME_DESCRIPTOR_AT] & FRAME_HAS_CHECKSUM) ||
        ZSTD_findFrameCompressedSize(packed, head->packed_size) != head->packed_size)
        return false;
    plain->bytes = must_reserve(plain->bytes, &plain->capacity, (size_t)head->plain_size + 1, 1);
    if (ZSTD_decompressDCtx(codec->unpacker, plain->bytes, head->plain_size, packed, head->packed_size) !=
        head->plain_size)
        return false;
    plain->size = head->plain_size;
    return true;
}
