#pragma once

#include <weft/error.h>

#include <new>
#include <string>

namespace weft::server {

/// A failure with its HTTP status. Any other Error but a DeviceError is the request's fault, and gets 400.
struct ApiError : Error {
  ApiError(int status, const std::string& message, std::string parameter = "", std::string code = "")
      : Error(message), status(status), parameter(std::move(parameter)), code(std::move(code)) {}

  /// The exception being handled.
  [[nodiscard]] static ApiError current() {
    try {
      throw;
    } catch (const ApiError& error) {
      return error;
    } catch (const DeviceError& error) {
      return {500, error.what()};
    } catch (const Error& error) {
      return {400, error.what()};
    } catch (const std::bad_alloc&) {
      return {500, "the server is out of memory"};
    } catch (const std::exception& error) {
      return {500, error.what()};
    }
  }

  /// 499 is only for the log.
  [[nodiscard]] static ApiError client_left() { return {499, "the client closed the connection"}; }

  int status;
  std::string parameter, code;
};

}  // namespace weft::server
