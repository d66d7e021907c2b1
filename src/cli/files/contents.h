#pragma once

// What the readers of users' files share.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tercel::cli {

inline constexpr std::string_view npy_signature = "\x93NUMPY";
inline constexpr std::string_view png_signature = "\x89PNG\r\n\x1A\n";

/// Deflate codes at best 258 bytes in two bits, which bounds what a file can truly hold.
inline constexpr int64_t best_deflate_ratio = 1032;

enum class FileKind : uint8_t { npy, npz, picture };

/// Tells an input file's kind from its first bytes. Throws if it is none of them.
FileKind kind_of_file(const std::filesystem::path& path);

/// The whole file. Throws if it has more than `most_bytes`.
std::string read_contents(const std::filesystem::path& path, int64_t most_bytes);

enum class ByteOrder : uint8_t { little, big };

/// The unsigned number that `bytes`, at most four of them, spell.
uint32_t number_in(std::string_view bytes, ByteOrder order);

}  // namespace tercel::cli
