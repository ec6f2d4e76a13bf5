#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "apps/cli/help.hpp"
#include "apps/cli/output.hpp"
#include "apps/cli/terminal.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/output_file.hpp"

namespace avrflow::cli {
namespace {

enum ExitStatus { success = 0, failure = 1, usage_error = 2 };

std::atomic<int> received_signal = 0;

/// On the first signal the job writes its partial result; a second Ctrl-C terminates the process.
void install_signal_handlers() {
  struct sigaction stop_action {};
  stop_action.sa_handler = [](int signal) {
    received_signal = signal;
    interrupted = true;
  };
  // A terminal that closes may send SIGHUP twice, and nohup ignores it.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &stop_action, nullptr);
  stop_action.sa_flags = SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &stop_action, nullptr);
  // With these ignored, write() fails and is reported as an ordinary error.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

/// Reopens closed standard descriptors so that I/O on them fails and open() cannot reuse them.
void reserve_standard_streams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(descriptor, F_GETFD) < 0)
      open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

void print_warning(const std::string& message) {
  clear_progress_line();
  std::fprintf(stderr, "avrflow: warning: %s\n", message.c_str());
}

std::string format_setting_as_flag(const Setting& setting) {
  return format_flag({setting.name}) + (setting.value.empty() ? "" : " " + setting.value);
}

ExitStatus dispatch_command(const StringList& arguments) {
  if (arguments.empty()) {
    fmt::print(stderr, "{}", format_overview());
    return usage_error;
  }
  const std::string& name = arguments[0];
  if (name == "--version") {
    print_text("avrflow " AVRFLOW_VERSION "\n");
  } else if (name == "--help" || name == "-h" || name == "help") {
    print_text(arguments.size() > 1 ? format_command_help(find_command(arguments[1]))
                                    : format_overview());
  } else {
    const CommandType& type = find_command(name);
    const auto command = type.factory();
    const auto operands = parse_arguments(type, *command, {arguments.begin() + 1, arguments.end()});
    CallContext context;
    context.warning_handler = print_warning;
    context.overwrite_policy = {name, command->force};
    const CallScope call_scope(&context);
    operands ? command->execute_command(*operands) : print_text(format_command_help(type));
  }
  return success;
}

ExitStatus report_error(const char* message, ExitStatus status) {
  std::fprintf(stderr, "avrflow: %s\n", message);
  return status;
}

ExitStatus run_command_line(const StringList& arguments) try {
  return dispatch_command(arguments);
} catch (const BrokenPipe&) {
  return success;
} catch (const UsageError& error) {
  return report_error(error.what(), usage_error);
} catch (const std::bad_alloc&) {
  return report_error("out of memory", failure);
} catch (const std::exception& error) {
  return report_error(error.what(), failure);
}

}  // namespace
}  // namespace avrflow::cli

int main(int argc, char** argv) {
  using namespace avrflow::cli;
  reserve_standard_streams();
  install_signal_handlers();
  avrflow::set_setting_formatter(format_setting_as_flag);
  const ExitStatus status = run_command_line({argv + 1, argv + argc});
  return received_signal ? 128 + received_signal : status;
}
