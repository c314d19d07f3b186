#include "lsp/channel.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <system_error>

#include "tile/core/concat.h"

namespace tile::lsp {
namespace {

constexpr std::string_view header_end = "\r\n\r\n";

size_t content_length(std::string header) {
  constexpr std::string_view field = "content-length:";
  std::transform(header.begin(), header.end(), header.begin(), [](unsigned char c) { return std::tolower(c); });
  const size_t at = header.find(field);
  const size_t digits = at == std::string::npos ? at : header.find_first_not_of(' ', at + field.size());
  uint32_t length = 0;
  if (digits == std::string::npos ||
      std::from_chars(&header[digits], header.data() + header.size(), length).ec != std::errc())
    throw std::system_error(std::make_error_code(std::errc::bad_message), "a header has no Content-Length");
  return length;
}

}  // namespace

bool Channel::read_more() {
  char bytes[1 << 14];
  ssize_t count = 0;
  do {
    count = ::read(input_, bytes, sizeof bytes);
  } while (count < 0 && errno == EINTR);
  if (count > 0) buffer_.append(bytes, static_cast<size_t>(count));
  return count > 0;
}

std::optional<std::string> Channel::receive() {
  while (buffer_.find(header_end) == std::string::npos) {
    if (!read_more()) return std::nullopt;
  }
  const size_t start = buffer_.find(header_end) + header_end.size();
  const size_t length = content_length(buffer_.substr(0, start));
  while (buffer_.size() < start + length) {
    if (!read_more()) return std::nullopt;
  }
  std::string message = buffer_.substr(start, length);
  buffer_.erase(0, start + length);
  return message;
}

bool Channel::has_input(int milliseconds) const {
  pollfd wanted{input_, POLLIN, 0};
  return !buffer_.empty() || ::poll(&wanted, 1, milliseconds) > 0;
}

void Channel::send(std::string_view message) const {
  const std::string framed = concat("Content-Length: ", message.size(), header_end, message);
  for (std::string_view rest = framed; !rest.empty();) {
    const ssize_t written = ::write(output_, rest.data(), rest.size());
    if (written < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "cannot write to the editor");
    rest.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
  }
}

}  // namespace tile::lsp
