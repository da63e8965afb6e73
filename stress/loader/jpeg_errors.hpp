#pragma once

#include <cstdio>
// After cstdio, which libjpeg's headers need and do not include.
#include <jerror.h>
#include <jpeglib.h>

#include <new>
#include <stdexcept>

namespace rigcheck {

struct BadImage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Makes libjpeg throw. After most of its warnings it would make up pixels, so those count as errors.
inline jpeg_error_mgr* throwing(jpeg_error_mgr& errors) {
  jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr codec) {
    if (codec->err->msg_code == JERR_OUT_OF_MEMORY) {
      throw std::bad_alloc();
    }
    throw BadImage("libjpeg refused the image");
  };
  errors.emit_message = [](j_common_ptr codec, int level) {
    const int code = codec->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM &&
        code != JWRN_NOT_SEQUENTIAL) {
      codec->err->error_exit(codec);
    }
  };
  return &errors;
}

}  // namespace rigcheck
