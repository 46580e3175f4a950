#include "views/top/top.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "views/top/job_panels.h"
#include "views/words.h"

namespace ttmem::top {
namespace {

constexpr int kFar = 1 << 24, kLowestChart = 3, kTallestChart = 12;

constexpr std::string_view kHelpText = R"(
  Enter, Right      open: chip, process, site, buffers
  Esc, Left         go back
  Up, Down, j, k    move; also PgUp, PgDn, Home, End
  s, r              sort by the next column; reverse the order
  /                 filter the rows; Enter keeps the filter, Esc clears it
  Tab               the kind of memory in the chips' bars and charts
  m                 the address map of the process
  o, u, t           its ops with their L1, its modules, its traces
  f                 failures and hazards, explained
  ?                 this help
  q                 quit

  ~1.5 GiB is approximate, 1.5 GiB+ is incomplete, and N/A is unknown.
  42°C* is an old reading. R marks a remote chip, and m a mock or simulated one.
  A column of a chart is one refresh.
)";

int Height(const Lines& lines) { return static_cast<int>(lines.size()); }

}  // namespace

Top::Top(JobReader read_job)
    : read_job_([read = std::move(read_job)](const std::string& job_id) {
        Job job = read(job_id);
        std::vector<Site*> sites;
        sites.reserve(job.facts.size());
        for (Facts& facts : job.facts) sites.push_back(&facts.site);
        TellFilesApart(sites);
        return job;
      }) {}

void Top::Update(Snapshot snapshot, int width) {
  snapshot_ = std::move(snapshot);
  history_.Record(snapshot_);
  failures_.Update(snapshot_, read_job_, width);
  if (FindChip(snapshot_, states_[kChips].selected()) == nullptr) {
    level_ = kChips;
  } else if (FindProcess(snapshot_, states_[kProcesses].selected()) == nullptr) {
    level_ = std::min(level_, kProcesses);
  }
  if (OfJob(sheet_) && level_ < kSites) sheet_ = Sheet::kNone;
  ReadJob();
}

void Top::ReadJob() {
  job_.reset();
  if (level_ < kSites) return;
  const Process& process = *FindProcess(snapshot_, states_[kProcesses].selected());
  job_problem_ =
      "This process does not tell its buffers. 'ttmem attach PID' or 'ttmem run' adds the tracker.";
  try {
    if (!process.job_id.empty()) job_ = read_job_(process.job_id);
  } catch (const Error& error) {
    job_problem_ = error.what();
  }
}

bool Top::Press(Key key) {
  if (typing_) return EditFilter(key), true;
  const bool listing = sheet_ == Sheet::kNone;
  switch (key) {
    case 'q':
      return false;
    case '?':
      Open(Sheet::kHelp);
      break;
    case 'f':
      Open(Sheet::kFailures);
      break;
    case 'm':
      Open(Sheet::kMap);
      break;
    case 't':
      Open(Sheet::kTraces);
      break;
    case 'o':
      Open(Sheet::kOps);
      break;
    case 'u':
      Open(Sheet::kModules);
      break;
    case kEnter:
    case kRight:
      Descend();
      break;
    case kEscape:
    case kLeft:
    case kBackspace:
      Ascend();
      break;
    case kUp:
    case 'k':
      Move(-1);
      break;
    case kDown:
    case 'j':
      Move(1);
      break;
    case kPageUp:
      Move(-page_rows_);
      break;
    case kPageDown:
      Move(page_rows_);
      break;
    case kHome:
      Move(-kFar);
      break;
    case kEnd:
      Move(kFar);
      break;
    case kTab:
      kind_ = kKinds[(static_cast<size_t>(kind_) + 1) % kKinds.size()];
      break;
    case '/':
      typing_ = listing;
      break;
    case 's':
      if (listing) state().SortByNext(list_);
      break;
    case 'r':
      if (listing) state().Reverse();
      break;
    default:
      break;
  }
  return true;
}

void Top::Descend() {
  if (sheet_ != Sheet::kNone || level_ == kBuffers || state().selected().empty()) return;
  level_ = static_cast<Level>(level_ + 1);
  state() = {};
  if (level_ == kSites) ReadJob();
}

void Top::Ascend() {
  if (sheet_ != Sheet::kNone) {
    sheet_ = Sheet::kNone;
  } else if (!state().filter.empty()) {
    state().filter.clear();
  } else if (level_ > kChips) {
    level_ = static_cast<Level>(level_ - 1);
  }
}

void Top::Open(Sheet sheet) {
  if (OfJob(sheet) && level_ == kProcesses) Descend();
  if (OfJob(sheet) && level_ < kSites) return;
  sheet_ = sheet_ == sheet ? Sheet::kNone : sheet;
  sheet_top_ = 0;
}

void Top::Move(int rows) {
  if (sheet_ == Sheet::kNone) {
    state().Move(list_, rows);
  } else {
    sheet_top_ += rows;
  }
}

void Top::EditFilter(Key key) {
  std::string& filter = state().filter;
  if (key == kEnter || key == kEscape) {
    if (key == kEscape) filter.clear();
    typing_ = false;
  } else if (key == kBackspace) {
    while (!filter.empty() && (filter.back() & 0xC0) == 0x80) filter.pop_back();
    if (!filter.empty()) filter.pop_back();
  } else if (key >= ' ' && key <= 0xFF) {
    filter += static_cast<char>(key);
  }
}

Lines Top::Render(Size size) {
  if (sheet_ == Sheet::kFailures) failures_.Acknowledge();
  Lines below;
  if (!failures_.news().empty()) {
    below.push_back(Fit({Text(' ' + failures_.news(), Colour::kRed, Weight::kReverse)}, size.width));
  }
  const Size room{size.width, std::max(size.height - 2 - Height(below), 0)};
  page_rows_ = std::max(room.height / 2, 1);
  Lines body = sheet_ == Sheet::kNone ? Body(room) : SheetBody(room);
  body.resize(room.height);

  Lines screen{Heading(size.width)};
  Append(screen, body);
  Append(screen, below);
  screen.push_back(Hints());
  return screen;
}

Lines Top::Body(Size size) {
  if (level_ == kChips) return ChipsBody(size);
  const Chip& chip = *FindChip(snapshot_, states_[kChips].selected());
  if (level_ >= kSites) return JobBody(chip, size);

  Lines above = ChipSummary(chip, size.width);
  const int chart = std::min((size.height - Height(above)) / 2, kTallestChart);
  if (chart >= kLowestChart) {
    above.emplace_back();
    Append(above, history_.Charts(chip, kind_, {size.width, chart}));
  }
  return WithList(std::move(above), ProcessList(snapshot_, chip), size);
}

// The chips come first. The selected chip's charts and processes, and the notices, get what room is left.
Lines Top::ChipsBody(Size size) {
  Lines lines = WithList({}, ChipList(snapshot_, kind_, size), size);
  if (Height(lines) < size.height) Append(lines, SoonestForecast(snapshot_));
  Lines notices;
  for (const std::string& notice : snapshot_.notices) Append(notices, Wrap(notice, size.width));
  for (Line& line : notices) line.front().weight = Weight::kDim;

  if (const Chip* chip = FindChip(snapshot_, state().selected())) {
    const Lines processes = RenderList(ProcessList(snapshot_, *chip), size);
    const int left = size.height - Height(lines) - 1;
    const int chart =
        std::clamp(left - Height(processes) - Height(notices) - 2, kLowestChart + 1, kTallestChart);
    if (left >= chart) {
      lines.emplace_back();
      Append(lines, history_.Charts(*chip, kind_, {size.width, chart}));
    }
    if (size.height - Height(lines) > 2) {
      lines.emplace_back();
      Append(lines, processes);
    }
  }
  lines.resize(std::max(Height(lines), size.height - Height(notices)));
  Append(lines, notices);
  return lines;
}

Lines Top::JobBody(const Chip& chip, Size size) {
  if (!job_) return WithList(Wrap(job_problem_, size.width), {}, size);
  const std::vector<PoolId> pools = PoolsOn(*job_, chip);
  const int third = size.height / 3;
  if (level_ == kBuffers) {
    const std::string& site = states_[kSites].selected();
    return WithList(SiteStack(*job_, pools, site, third), BufferList(*job_, pools, site), size);
  }
  List sites = SiteList(*job_, pools);
  state().Arrange(sites);  // The maps highlight the selection, so it has to be known first.
  Lines lines = AddressMaps(*job_, pools, state().selected(), {size.width, third});
  if (job_->source != SourceType::kLedger) Append(lines, Wrap(job_->losses.notice, size.width));
  Append(lines, MarginLine(*job_));
  Append(lines, TracesLine(*job_));
  if (!lines.empty()) lines.emplace_back();
  list_ = std::move(sites);
  Append(lines, state().Render(list_, {size.width, size.height - Height(lines)}));
  return lines;
}

Lines Top::WithList(Lines above, List list, Size size) {
  list_ = std::move(list);
  state().Arrange(list_);
  if (!above.empty()) above.emplace_back();
  Append(above, state().Render(list_, {size.width, size.height - Height(above)}));
  return above;
}

Lines Top::SheetBody(Size size) {
  if (OfJob(sheet_) && !job_) return Wrap(job_problem_, size.width);
  if (sheet_ == Sheet::kMap) {
    const Chip& chip = *FindChip(snapshot_, states_[kChips].selected());
    const Lines maps = AddressMaps(*job_, PoolsOn(*job_, chip), states_[kSites].selected(), size);
    return maps.empty() ? Wrap("It has no buffer whose address is known.", size.width) : maps;
  }
  std::string text = sheet_ == Sheet::kHelp ? std::string(kHelpText) : failures_.Text();
  if (sheet_ == Sheet::kTraces) text = TracesSheet(*job_, size.width);
  if (sheet_ == Sheet::kOps) text = OpsSheet(*job_, size.width);
  if (sheet_ == Sheet::kModules) text = ModulesSheet(*job_, size.width);
  Lines lines = Wrap(text, size.width);
  sheet_top_ = std::clamp(sheet_top_, 0, std::max(Height(lines) - size.height, 0));
  lines.erase(lines.begin(), lines.begin() + sheet_top_);
  return lines;
}

Line Top::Heading(int width) const {
  std::string path = snapshot_.host;
  if (level_ >= kProcesses) {
    const Chip& chip = *FindChip(snapshot_, states_[kChips].selected());
    path = fmt::format("{}chip {} {}", chip.mock ? Unreal(chip) + ' ' : "", chip.index, chip.name());
  }
  if (level_ >= kSites)
    path += " > pid " + PidText(FindProcess(snapshot_, states_[kProcesses].selected())->identity);
  if (level_ == kBuffers) path += " > " + SiteTitle(states_[kSites].selected());
  const std::string moment = FormatTime(snapshot_.unix_time);
  const std::string clock = moment.substr(moment.rfind(' '));
  Line line = Fit({Text("ttmem top  ", Colour::kCyan, Weight::kBold), Bold(path)},
                  width - static_cast<int>(clock.size()) - 1);
  line.push_back(Dim(clock));
  return line;
}

Line Top::Hints() const {
  const std::string& filter = states_[level_].filter;
  if (typing_) return {Bold("Filter: "), Text(filter), {" ", Colour::kDefault, Weight::kReverse}};
  Line line;
  const auto hint = [&](std::string_view key, std::string_view action) {
    Append(line, {Text(key, Colour::kCyan, Weight::kBold), Text(fmt::format(" {}  ", action))});
  };
  hint("?", "help");
  hint("q", "quit");
  if (sheet_ != Sheet::kNone || level_ > kChips) hint("Esc", "back");
  if (sheet_ != Sheet::kNone) return line;
  if (level_ < kBuffers) hint("Enter", "open");
  hint("s", "sort");
  hint("/", filter.empty() ? "filter" : "filter: " + filter);
  if (level_ == kChips) hint("Tab", "kind");
  if (level_ > kChips) hint("m", "map");
  hint("f", "failures");
  if (job_ && !job_->traces.empty()) hint("t", "traces");
  if (job_ && !job_->ops.empty()) hint("o", "ops");
  if (job_) hint("u", "modules");
  return line;
}

}  // namespace ttmem::top
