#include "formats/zip_archive.h"

#include <miniz.h>

#include <memory>

#include "base/fail.h"

namespace weft::formats {

std::map<std::string, FileBytes> zip_entries(FileBytes archive) {
  mz_zip_archive zip{};
  const auto check = [&](mz_bool succeeded) {
    if (!succeeded) fail("the zip archive is truncated or corrupt: {}", mz_zip_get_error_string(zip.m_last_error));
  };
  check(mz_zip_reader_init_mem(&zip, archive.view().data(), archive.size(), 0));
  const std::unique_ptr<mz_zip_archive, decltype(&mz_zip_reader_end)> closer(&zip, mz_zip_reader_end);

  // Asked for an entry's raw data, miniz hands over its place in the archive, and reads none of it.
  const auto note_place = [](void* entry, mz_uint64, const void* data, size_t size) {
    *static_cast<FileBytes*>(entry) = std::span(static_cast<const std::byte*>(data), size);
    return size;
  };
  std::map<std::string, FileBytes> entries;
  for (mz_uint index = 0; index < mz_zip_reader_get_num_files(&zip); ++index) {
    mz_zip_archive_file_stat stat;
    check(mz_zip_reader_file_stat(&zip, index, &stat));
    const std::string name = stat.m_filename;
    if (stat.m_method != 0) fail("the zip archive's entry {:?} is compressed, which torch.save never does", name);
    check(mz_zip_reader_extract_to_callback(&zip, index, note_place, &entries[name], MZ_ZIP_FLAG_COMPRESSED_DATA));
  }
  return entries;
}

}  // namespace weft::formats
