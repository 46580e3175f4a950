#include "views/top/terminal.h"

#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <cwchar>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace ttmem::top {
namespace {

constexpr int kStopSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
constexpr int kFatalSignals[] = {SIGSEGV, SIGABRT, SIGFPE, SIGILL};
constexpr int kEscapeDelayMs = 25;

volatile std::sig_atomic_t stop_request = 0;

void RequestStop(int signal) { stop_request = signal; }

// endwin() is not safe in a handler, but the process is lost anyway, and the user's shell need not be.
void RestoreAndDie(int signal) {
  endwin();
  raise(signal);
}

void Handle(int signal, void (*handler)(int), int flags = 0) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(signal, &action, nullptr);
}

// As much of the text as fits in `columns`. It is well-formed UTF-8, whatever the locale is.
std::wstring Decode(std::string_view text, int columns, bool unicode) {
  std::wstring wide;
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<unsigned char>(text[i++]);
    char32_t code = lead < 0x80 ? lead : lead < 0xE0 ? lead & 0x1F : lead < 0xF0 ? lead & 0x0F : lead & 0x07;
    while (i < text.size() && (text[i] & 0xC0) == 0x80) code = code << 6 | (text[i++] & 0x3F);
    const bool shown = unicode && wcwidth(static_cast<wchar_t>(code)) >= 0;
    const auto character = static_cast<wchar_t>(shown ? code : static_cast<char32_t>(AsciiFor(code)));
    columns -= wcwidth(character);
    if (columns < 0) break;
    wide += character;
  }
  return wide;
}

std::optional<Key> Translate(int code) {
  switch (code) {
    case KEY_UP:
      return kUp;
    case KEY_DOWN:
      return kDown;
    case KEY_LEFT:
      return kLeft;
    case KEY_RIGHT:
      return kRight;
    case KEY_PPAGE:
      return kPageUp;
    case KEY_NPAGE:
      return kPageDown;
    case KEY_HOME:
      return kHome;
    case KEY_END:
      return kEnd;
    case KEY_RESIZE:
      return kResize;
    case KEY_ENTER:
    case '\r':
      return kEnter;
    case KEY_BACKSPACE:
    case '\b':
      return kBackspace;
    default:
      return code >= 0 && code <= 0xFF ? std::optional(code) : std::nullopt;
  }
}

}  // namespace

Terminal::Terminal() {
  if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
    throw Error("top needs a terminal; 'ttmem -w' and 'ttmem --json' also write to files and pipes");
  }
  std::setlocale(LC_CTYPE, "");
  unicode_ = std::string_view(nl_langinfo(CODESET)) == "UTF-8";
  for (const int signal : kStopSignals) Handle(signal, RequestStop);

  // With these set, curses keeps their size through every resize.
  unsetenv("LINES");
  unsetenv("COLUMNS");
  screen_ = newterm(nullptr, stdout, stdin);
  if (screen_ == nullptr || tigetstr("cup") == nullptr) {
    if (screen_ != nullptr) endwin();
    throw Error("top cannot draw on a terminal of the type '" + Env("TERM") +
                "'; try TERM=xterm, or 'ttmem -w'");
  }
  for (const int signal : kFatalSignals) Handle(signal, RestoreAndDie, SA_RESETHAND);
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(kEscapeDelayMs);
  colours_ = Env("NO_COLOR").empty() && has_colors() && start_color() == OK && use_default_colors() == OK;
  // Colour lists them in the order of their numbers in curses.
  for (short colour = COLOR_RED; colours_ && colour <= COLOR_CYAN; ++colour) init_pair(colour, colour, -1);
}

Terminal::~Terminal() {
  endwin();
  for (const int signal : kFatalSignals) Handle(signal, SIG_DFL);
  for (const int signal : kStopSignals) Handle(signal, SIG_DFL);
  delscreen(screen_);
}

Size Terminal::size() const { return {COLS, LINES}; }
int Terminal::stop_signal() const { return stop_request; }

void Terminal::Draw(const Lines& lines) {
  constexpr attr_t kWeights[] = {A_NORMAL, A_BOLD, A_DIM, A_REVERSE};
  erase();
  for (int y = 0; y < std::min(LINES, static_cast<int>(lines.size())); ++y) {
    int x = 0;
    for (const Span& span : lines[y]) {
      // A span gets one column for each character, so that wide characters cannot shift what follows.
      const int columns = std::min(static_cast<int>(Width(span.text)), COLS - x);
      if (columns <= 0) continue;
      attr_set(kWeights[static_cast<int>(span.weight)],
               static_cast<short>(colours_ ? span.colour : Colour::kDefault), nullptr);
      mvaddwstr(y, x, Decode(span.text, columns, unicode_).c_str());
      x += columns;
    }
  }
  refresh();
}

std::optional<Key> Terminal::ReadKey(Nanos deadline) {
  int code = getch();
  if (code == ERR) {
    // A signal that comes just before the wait does not end it, so it is never long.
    const Nanos wait = std::clamp<Nanos>(deadline - Now(), 0, kSecond);
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    poll(&input, 1, static_cast<int>((wait + kMillisecond - 1) / kMillisecond));
    if ((input.revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) RequestStop(SIGHUP);
    code = getch();
  }
  return Translate(code);
}

}  // namespace ttmem::top
