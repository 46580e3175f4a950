// Follows a pool, or a group of its sites, through a job's timeline.
#pragma once

#include <functional>

#include "model/job.h"

namespace ttmem {

// A step in which it moved. Sites have their lows and highs at different moments, so of a group these are
// bounds; `after` and `count` are what it really held at the step's end.
struct Point {
  size_t step = 0;
  Bytes before = 0, after = 0, low = 0, high = 0;
  uint64_t count = 0;
};

struct Course {
  PoolId pool = 0;
  FactsId facts = 0;  // Of the group's first site.
  size_t group = 0;
  std::vector<Point> points;

  Bytes bytes() const { return points.empty() ? 0 : points.back().after; }  // At the end.
};

Course PoolCourse(const Job& job, PoolId pool);

// Gives the same number to the facts that are added up, and none to those that are left out.
using GroupOf = std::function<std::optional<size_t>(PoolId, FactsId)>;
// One for each group in each pool, in order of first appearance.
std::vector<Course> SiteCourses(const Job& job, const GroupOf& group_of);

// The least and the most in the steps that end in [from, to).
Bounds Between(const Job& job, const Course& course, Nanos from, Nanos to);

// The most in each of equal intervals from the timeline's start to the job's end, for a chart.
Nanos ChartInterval(const Job& job);
std::vector<Bytes> ChartHighs(const Job& job, const Course& course);

}  // namespace ttmem
