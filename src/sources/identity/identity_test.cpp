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
        "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" + kId}) {
    EXPECT_EQ(ParseCgroups("0::" + path + "\n").container, "0123456789ab") << path;
  }
}

TEST(Cgroups, NameThePodUnderEitherDriver) {
  const std::string systemd =
      "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12ab_34cd.slice/";
  EXPECT_EQ(ParseCgroups(systemd + "crio-" + kId + ".scope\n").pod_uid, "12ab-34cd");
  EXPECT_EQ(ParseCgroups("4:cpu:/\n3:memory:/kubepods/besteffort/pod12ab-34cd/" + kId).pod_uid, "12ab-34cd");
}

TEST(Cgroups, NameTheSlurmJob) {
  EXPECT_EQ(ParseCgroups("7:freezer:/slurm/uid_1000/job_4711/step_0\n").slurm_job, "4711");
  EXPECT_EQ(ParseCgroups("0::/system.slice/slurmstepd.scope/job_12/step_batch/user/task_0\n").slurm_job,
            "12");
}

TEST(Cgroups, OfAnOrdinaryProcessNameNothing) {
  const CgroupNames names = ParseCgroups("0::/user.slice/podman.slice/job_3/session-2.scope\n");
  EXPECT_EQ(names.container + names.pod_uid + names.slurm_job, "");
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
