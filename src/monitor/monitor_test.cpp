#include "monitor/monitor.h"

#include <gtest/gtest.h>

#include "analysis/sample_job.h"

namespace ttmem {
namespace {

class SourceWithBuffers : public Source {
 public:
  void Observe(Observation& seen) override { ObserveJob(job_, seen); }
  std::vector<JobEntry> ListJobs() const override { return {{.id = job_.id, .running = true}}; }
  JobReading ReadJob(const std::string& id, Detail /*detail*/) const override {
    return id == job_.id ? [job = job_] { return job; } : JobReading();
  }

 private:
  Job job_ = [] {
    Job job = SampleJob();
    job.id = "other.1";
    job.buffers.push_back({.address = 1024});
    return job;
  }();
};

TEST(Monitor, AnySourceMaySupplyBuffers) {
  Monitor monitor({.folder = "/nonexistent"});
  monitor.Add(std::make_shared<SourceWithBuffers>());
  const std::string id = monitor.TakeSnapshot().processes.at(0).job_id;
  EXPECT_EQ(monitor.ListJobs().at(0).id, id);
  EXPECT_EQ(monitor.ReadJob(id)().buffers.at(0).address, 1024U);
}

}  // namespace
}  // namespace ttmem
