#include "sources/identity/identity.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "sources/identity/cgroup.h"

namespace ttmem {
namespace {

using namespace std::string_literals;

const std::string kId = "0123456789ab" + std::string(52, 'f');

TEST(Cgroups, NameTheContainerOfEachRuntime) {
  for (const std::string& path :
       {"/docker/" + kId, "/system.slice/docker-" + kId + ".scope",
        "/user.slice/user-1000.slice/libpod-" + kId + ".scope/container",
        "/system.slice/x.service/libpod-payload-" + kId, "/libpod_parent/libpod-" + kId,
        "/kubepods/burstable/pod12ab-34cd/crio-" + kId, "/kubepods.slice/cri-containerd-" + kId + ".scope",
        "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" + kId}) {
    EXPECT_EQ(ParseCgroups("0::" + path + "\n").container, "0123456789ab") << path;
  }
}

TEST(Cgroups, NameThePodUnderEitherDriver) {
  const std::string systemd =
      "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12ab_34cd.slice/";
  EXPECT_EQ(ParseCgroups(systemd + "crio-" + kId + ".scope\n").pod_uid, "12ab-34cd");
  EXPECT_EQ(ParseCgroups("4:cpu:/\n3:memory:/kubepods/besteffort/pod12ab-34cd/" + kId).pod_uid, "12ab-34cd");
  EXPECT_EQ(ParseCgroups("0::/kubepods/burstable/pod12ab-34cd/crio-" + kId).pod_uid, "12ab-34cd");
  const std::string containerd = "0::/system.slice/containerd.service/kubepods-burstable-pod12ab_34cd.slice";
  EXPECT_EQ(ParseCgroups(containerd + ":cri-containerd:" + kId).pod_uid, "12ab-34cd");
}

TEST(Cgroups, NameTheSlurmJob) {
  EXPECT_EQ(ParseCgroups("7:freezer:/slurm/uid_1000/job_4711/step_0\n").slurm_job, "4711");
  EXPECT_EQ(ParseCgroups("0::/system.slice/slurmstepd.scope/job_12/step_batch/user/task_0\n").slurm_job,
            "12");
}

TEST(Identify, NamesASlurmJobByItsSluidOnlyForWantOfItsNumber) {
  std::string folder = testing::TempDir() + "identity-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  WriteFile(folder + "/cgroup", "0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0\n");
  EXPECT_EQ(IdentifyFrom(folder, folder).slurm_job, "sEKNKTV3WPV500");
  WriteFile(folder + "/environ", "SLURM_JOB_ID=4711\0"s);
  EXPECT_EQ(IdentifyFrom(folder, folder).slurm_job, "4711");
  std::filesystem::remove_all(folder);
}

TEST(Cgroups, OfAnOrdinaryProcessNameNothing) {
  for (const char* path : {"0::/user.slice/podman.slice/job_3/session-2.scope\n",
                           "0::/my-pod1/sEKNKTV3WPV500\n", "0::/system.slice/slurmstepd.scope/system\n"}) {
    const CgroupNames names = ParseCgroups(path);
    EXPECT_EQ(names.container + names.pod_uid + names.slurm_job + names.slurm_sluid, "") << path;
  }
}

TEST(Identify, PrefersTheKernelAndTheKubeletToTheEnvironment) {
  std::string folder = testing::TempDir() + "identity-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  WriteFile(folder + "/status", "Name:\tUid:\t7\nUid:\t0\t5\t5\t5\nNSpid:\t4242\t90\t7\n");
  WriteFile(folder + "/cmdline", "python\0serve.py\0"s);
  WriteFile(folder + "/cgroup", "0::/kubepods/pod12ab-34cd/" + kId + "\n");
  WriteFile(folder + "/environ", "KUBERNETES_SERVICE_HOST=x\0HOSTNAME=claimed\0POD_NAMESPACE=claimed\0"s);
  EXPECT_EQ(IdentifyFrom(folder, folder).pod, "claimed");

  mkdir((folder + "/other_web-1_99ab-34cd").c_str(), 0700);
  mkdir((folder + "/research_serve-0_12ab-34cd").c_str(), 0700);
  const Identity identity = IdentifyFrom(folder, folder);
  EXPECT_EQ(identity.user, "root");
  EXPECT_EQ(identity.command, "python serve.py");
  EXPECT_EQ(identity.namespace_pid, 7);
  EXPECT_EQ(identity.container, "0123456789ab");
  EXPECT_EQ(identity.pod_namespace + "/" + identity.pod, "research/serve-0");
  std::filesystem::remove_all(folder);
}

TEST(Identify, KnowsNothingOfAProcessThatIsGone) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) _exit(pause());
  EXPECT_EQ(Identify(child).uid, getuid());
  EXPECT_GT(StartTicks(getpid()), 0u);
  EXPECT_GE(StartTicks(child), StartTicks(getpid()));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  EXPECT_EQ(Identify(child).uid, std::nullopt);
  EXPECT_EQ(Identify(child).command, "");
  EXPECT_EQ(StartTicks(child), std::nullopt);
}

}  // namespace
}  // namespace ttmem
