// The storage that a format cast needs. torch_npu asks for it before it launches the cast; layouts.py fills it.
#pragma once

#include <acl/acl.h>

#include <optional>
#include <string_view>
#include <vector>

namespace sim {

using Shape = std::vector<int64_t>;

struct Storage {
  int format;
  Shape shape;
};

inline int bits_of(aclDataType dtype) {
  switch (dtype) {
    case ACL_INT4:
    case ACL_FLOAT4_E2M1:
    case ACL_FLOAT4_E1M2:
      return 4;
    case ACL_FLOAT16:
    case ACL_BF16:
    case ACL_INT16:
    case ACL_UINT16:
      return 16;
    case ACL_FLOAT:
    case ACL_INT32:
    case ACL_UINT32:
    case ACL_COMPLEX32:
      return 32;
    case ACL_DOUBLE:
    case ACL_INT64:
    case ACL_UINT64:
    case ACL_COMPLEX64:
      return 64;
    case ACL_COMPLEX128:
      return 128;
    default:
      return 8;
  }
}

// A tile has 16 rows of 32 bytes of `tile_dtype`.
inline std::optional<Storage> storage_for(Shape s, aclDataType dtype, int format, aclDataType tile_dtype) {
  auto tiles = [](int64_t size, int64_t tile) { return (size + tile - 1) / tile; };
  int64_t width = 256 / bits_of(tile_dtype);
  if ((format == ACL_FORMAT_NC1HWC0 || format == ACL_FORMAT_FRACTAL_Z) && s.size() < 4) {
    s.insert(s.begin(), 1);
    s.resize(4, 1);
  }
  switch (format) {
    case ACL_FORMAT_ND:
    case ACL_FORMAT_NCHW:
    case ACL_FORMAT_NHWC:
    case ACL_FORMAT_NCDHW:
      return Storage{format, s};
    case ACL_FORMAT_FRACTAL_NZ: {
      if (s.size() < 2) s.resize(2, 1);
      // Ascend950 gives a format of its own to tiles that are made for another dtype.
      const bool names_tile_width = std::string_view(aclrtGetSocName()).starts_with("Ascend950");
      if (bits_of(dtype) == 4) {  // the only tiling of 4-bit types that torch_npu takes
        format = ACL_FORMAT_FRACTAL_NZ_C0_32;
        width = 32;
      } else if (names_tile_width && tile_dtype != dtype && (width == 16 || width == 32)) {
        format = width == 16 ? ACL_FORMAT_FRACTAL_NZ_C0_16 : ACL_FORMAT_FRACTAL_NZ_C0_32;
      }
      Shape storage(s.begin(), s.end() - 2);
      storage.insert(storage.end(), {tiles(s.back(), width), tiles(s[s.size() - 2], 16), 16, width});
      return Storage{format, storage};
    }
    case ACL_FORMAT_NC1HWC0:
      if (s.size() != 4) break;
      return Storage{format, {s[0], tiles(s[1], width), s[2], s[3], width}};
    case ACL_FORMAT_FRACTAL_Z:
      if (s.size() != 4) break;
      return Storage{format, {tiles(s[1], width) * s[2] * s[3], tiles(s[0], 16), 16, width}};
    case ACL_FORMAT_NDC1HWC0:
      if (s.size() != 5) break;
      return Storage{format, {s[0], s[2], tiles(s[1], width), s[3], s[4], width}};
    case ACL_FRACTAL_Z_3D:
      if (s.size() != 5) break;
      return Storage{format, {s[2] * tiles(s[1], width) * s[3] * s[4], tiles(s[0], 16), 16, width}};
  }
  return std::nullopt;
}

}  // namespace sim
