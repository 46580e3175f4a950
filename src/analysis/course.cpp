#include "analysis/course.h"

#include <unordered_map>

namespace ttmem {
namespace {

// Sizes wrap while parts are added, and come right in the end.
void Add(Course& course, size_t step, const Movement& moved) {
  if (course.points.empty() || course.points.back().step != step) {
    const Bytes now = course.bytes();
    course.points.push_back(
        {step, now, now, now, now, course.points.empty() ? 0 : course.points.back().count});
  }
  Point& point = course.points.back();
  point.after += moved.after - moved.before;
  point.low += moved.low - moved.before;
  point.high += moved.high - moved.before;
  point.count += moved.count_change;
}

}  // namespace

Course PoolCourse(const Job& job, PoolId pool) {
  Course course{.pool = pool};
  for (size_t step = 0; step < job.timeline.steps.size(); ++step) {
    for (const Movement& moved : job.timeline.steps[step].pools) {
      if (moved.pool == pool) Add(course, step, moved);
    }
  }
  return course;
}

std::vector<Course> SiteCourses(const Job& job, const GroupOf& group_of) {
  std::vector<Course> courses;
  std::unordered_map<uint64_t, size_t> places;
  for (size_t step = 0; step < job.timeline.steps.size(); ++step) {
    for (const Movement& moved : job.timeline.steps[step].sites) {
      const std::optional<size_t> group = group_of(moved.pool, moved.facts);
      if (!group) continue;
      const auto [place, added] = places.try_emplace(*group * job.pools.size() + moved.pool, courses.size());
      if (added) courses.push_back({moved.pool, moved.facts, *group});
      Add(courses[place->second], step, moved);
    }
  }
  return courses;
}

Bounds Between(const Job& job, const Course& course, Nanos from, Nanos to) {
  Bounds bounds;
  for (const Point& point : course.points) {
    const Nanos time = job.timeline.steps[point.step].last;
    if (time >= to) break;
    bounds = time < from ? Bounds{point.after, point.after}
                         : Bounds{std::min(bounds.least, point.low), std::max(bounds.most, point.high)};
  }
  return bounds;
}

Nanos ChartInterval(const Job& job) {
  Nanos interval = std::max<Nanos>(job.timeline.interval, 1);
  while ((job.as_of - job.timeline.start) / interval >= Nanos{Timeline::kMostIntervals}) interval *= 2;
  return interval;
}

std::vector<Bytes> ChartHighs(const Job& job, const Course& course) {
  const Nanos interval = ChartInterval(job);
  const auto place = [&](Nanos time) {
    return std::max<Nanos>(std::min(time, job.as_of) - job.timeline.start, 0) / interval;
  };
  std::vector<Bytes> highs;
  for (const Point& point : course.points) {
    highs.resize(std::max<size_t>(highs.size(), place(job.timeline.steps[point.step].first) + 1),
                 point.before);
    highs.back() = std::max(highs.back(), point.high);
  }
  highs.resize(place(job.as_of) + 1, course.bytes());
  return highs;
}

}  // namespace ttmem
