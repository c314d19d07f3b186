// Carries the protocol's messages, each after a `Content-Length` header, over two file descriptors.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tile::lsp {

class Channel {
 public:
  Channel(int input, int output) : input_(input), output_(output) {}

  /// Waits for the next message. Gives nothing at the end of the input, and throws `std::system_error` for a header
  /// with no length, since nothing after that can be read.
  std::optional<std::string> receive();

  /// Whether more input comes within this time.
  bool has_input(int milliseconds) const;

  void send(std::string_view message) const;

 private:
  bool read_more();

  int input_;
  int output_;
  std::string buffer_;
};

}  // namespace tile::lsp
