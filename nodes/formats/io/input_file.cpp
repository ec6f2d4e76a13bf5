#include "nodes/formats/io/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include <utility>
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/overwrite_guard.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow {
namespace {

constexpr Index chunk_bytes = 1 << 16;

/// Blocks until `descriptor` is readable; returns false on cancellation. It polls with a 100 ms
/// timeout, because the interrupt signal may be delivered to another thread.
bool wait_until_readable(int descriptor) {
  pollfd poll_request{descriptor, POLLIN, 0};
  while (!is_cancelled())
    if (const int ready_count = poll(&poll_request, 1, 100);
        ready_count > 0 || (ready_count < 0 && errno != EINTR))
      return true;
  return false;
}

std::size_t find_extension_dot(const std::string& path) {
  const std::size_t dot = path.find_last_of("./");
  return dot != std::string::npos && path[dot] == '.' ? dot : path.size();
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "stdin" : path),
      is_stdin_(path == "-"),
      descriptor_(is_stdin_ ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0 && errno == EINTR) throw Interrupted();
  if (descriptor_ < 0) fail(get_location(), "cannot open: {}", std::strerror(errno));
  if ((fcntl(descriptor_, F_GETFL) & O_ACCMODE) == O_WRONLY) {
    close(descriptor_);
    fail(get_location(), "cannot read: the file descriptor is closed or write-only");
  }
  register_input(path);
  struct stat status {};
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) {
    initial_offset_ = lseek(descriptor_, 0, SEEK_CUR);
    size_ = std::max<Index>(0, status.st_size - initial_offset_);
  }
  is_live_ = !size_;
}

InputFile::InputFile(std::string name, bool is_live, std::unique_ptr<ByteSource> source)
    : name_(std::move(name)), source_(std::move(source)), is_live_(is_live) {}

InputFile::InputFile(std::string name, int descriptor, Range bytes)
    : name_(std::move(name)),
      descriptor_(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)),
      is_slice_(true),
      size_(bytes.size()),
      initial_offset_(bytes.begin) {
  if (descriptor_ < 0) fail(get_location(), "cannot open: {}", std::strerror(errno));
}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

InputPtr InputFile::open_slice(Range bytes, std::string_view section) const {
  if (bytes.begin < 0 || bytes.end < bytes.begin || bytes.end > size_)
    throw_truncated_error(section);
  return std::make_unique<InputFile>(
      name_, descriptor_, Range{initial_offset_ + bytes.begin, initial_offset_ + bytes.end});
}

InputPtr InputFile::spool_to_file() {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  const Index first = get_position();
  bool is_written = file != nullptr;
  while (is_written && !peek_bytes(1).empty()) {
    throw_if_cancelled();
    const std::string_view bytes = read_bytes(end_ - begin_, "");
    is_written = std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size();
  }
  if (!is_written || std::fflush(file.get()) != 0)
    fail(get_location(), "cannot decompress to a temporary file: {}", std::strerror(errno));
  return std::make_unique<InputFile>(name_, fileno(file.get()), Range{0, get_position() - first});
}

void InputFile::reserve_bytes(Index byte_count) {
  const Index buffered_count = end_ - begin_;
  if (2 * buffered_count + byte_count > capacity_) {
    capacity_ = std::max({chunk_bytes, 2 * capacity_, buffered_count + byte_count});
    decltype(buffer_) new_buffer(new char[capacity_ + padding_bytes]);
    std::copy_n(buffer_.get() + begin_, buffered_count, new_buffer.get());
    buffer_ = std::move(new_buffer);
  } else if (begin_ > 0) {
    std::memmove(buffer_.get(), buffer_.get() + begin_, buffered_count);
  }
  begin_ = 0;
  end_ = buffered_count;
}

void InputFile::set_encoding(const std::string& encoding) {
  decoder_.emplace(encoding);
  decode_buffer_from(begin_);
}

void InputFile::decode_buffer_from(Index first_index) {
  const std::string text =
      (*decoder_)(get_buffered_bytes().substr(first_index - begin_), has_ended_);
  end_ = first_index;
  if (end_ + std::ssize(text) >= capacity_) reserve_bytes(std::ssize(text) + 1);
  end_ += static_cast<Index>(text.copy(&buffer_[end_], text.size()));
  std::fill_n(&buffer_[end_], padding_bytes, '\0');
}

Index InputFile::fetch_bytes(std::span<char> destination) {
  if (source_) return source_->read_bytes(destination);
  if (is_slice_)
    destination = destination.first(std::min(std::ssize(destination), *size_ - fetched_bytes_));
  Index count = -1;
  while (count < 0) {
    if (is_live())
      count = std::exchange(is_readable_, false) || wait_until_readable(descriptor_)
                  ? read(descriptor_, destination.data(), destination.size())
                  : 0;
    else
      count = pread(descriptor_, destination.data(), destination.size(),
                    initial_offset_ + fetched_bytes_);
    if (count < 0 && errno != EINTR && errno != EAGAIN)
      fail(get_location(), "cannot read: {}", std::strerror(errno));
  }
  return count;
}

bool InputFile::fill_buffer() {
  if (has_ended_) return false;
  reserve_bytes(1);
  // Decoded text may be longer than its input, so filling the buffer would grow it unboundedly.
  const Index max_read_bytes =
      decoder_ ? std::min(capacity_ - end_, chunk_bytes) : capacity_ - end_;
  const Index count = fetch_bytes({&buffer_[end_], static_cast<std::size_t>(max_read_bytes)});
  end_ += count;
  fetched_bytes_ += count;
  std::fill_n(&buffer_[end_], padding_bytes, '\0');
  has_ended_ = count == 0;
  if (struct stat status{}; has_ended_ && fetched_bytes_ < size_ &&
                            fstat(descriptor_, &status) == 0 &&
                            status.st_size < initial_offset_ + *size_)
    fail(get_location(), "truncated during reading: the size was {} bytes, and is now {}", *size_,
         status.st_size);
  const Index old_size = end_ - begin_ - count;
  if (decoder_) decode_buffer_from(end_ - count);
  if (has_ended_ && decoder_ && decoder_->has_incomplete_character() && !is_interrupted())
    throw_truncated_error("a character");
  return !has_ended_ || end_ - begin_ > old_size;
}

bool InputFile::wait_for_data(std::chrono::milliseconds timeout) {
  if (!is_live() || has_ended_) return true;
  if (source_) return source_->wait_for_data(timeout);
  pollfd poll_request{descriptor_, POLLIN, 0};
  const int ready_count = poll(&poll_request, 1, static_cast<int>(timeout.count()));
  is_readable_ = ready_count > 0;
  return ready_count != 0 || is_cancelled();
}

std::string_view InputFile::peek_bytes(Index byte_count) {
  while (end_ - begin_ < byte_count && fill_buffer()) continue;
  return get_buffered_bytes();
}

std::string_view InputFile::read_bytes(Index byte_count, std::string_view section) {
  const std::string_view result = peek_bytes(byte_count).substr(0, byte_count);
  if (std::ssize(result) < byte_count) throw_truncated_error(section);
  consume_bytes(byte_count);
  return result;
}

bool InputFile::starts_with(std::string_view prefix) {
  while (get_buffered_bytes().size() < prefix.size() && prefix.starts_with(get_buffered_bytes()) &&
         fill_buffer())
    continue;
  return get_buffered_bytes().starts_with(prefix);
}

void InputFile::skip_bytes(Index byte_count, std::string_view section) {
  if (size_ && byte_count > *size_ - get_position()) throw_truncated_error(section);
  while (byte_count > end_ - begin_) {
    byte_count -= end_ - begin_;
    begin_ = end_;
    if (size_) {
      fetched_bytes_ += byte_count;
      return;
    }
    if (!fill_buffer()) throw_truncated_error(section);
  }
  consume_bytes(byte_count);
}

void InputFile::read_bytes_at(Index offset, char* destination, Index byte_count,
                              std::string_view section) const {
  for (Index read_count = 0; read_count < byte_count;) {
    const auto count = pread(descriptor_, destination + read_count, byte_count - read_count,
                             initial_offset_ + offset + read_count);
    if (count == 0) throw_truncated_error(section);
    if (count < 0 && errno != EINTR) fail(get_location(), "cannot read: {}", std::strerror(errno));
    read_count += std::max<Index>(count, 0);
  }
}

void InputFile::throw_truncated_error(std::string_view section) const {
  if (is_interrupted()) throw Interrupted();
  fail(get_location(), "truncated: the input ends after {} bytes, within {}",
       size_.value_or(fetched_bytes_), section);
}

std::string get_extension(const std::string& path) {
  return convert_to_lowercase(path.substr(std::min(find_extension_dot(path) + 1, path.size())));
}

std::string remove_extension(const std::string& path) {
  return path.substr(0, find_extension_dot(path));
}

std::string remove_gzip_suffix(const std::string& path) {
  return get_extension(path) == "gz" ? remove_extension(path) : path;
}

bool is_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_stream(const std::string& path) {
  struct stat status {};
  return is_one_of(path, {"-", "/dev/stdin", "/dev/stdout", "/dev/stderr"}) ||
         path.starts_with("/dev/fd/") ||
         (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

}  // namespace avrflow
