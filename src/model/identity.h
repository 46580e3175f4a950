#pragma once

#include "base/command_line.h"
#include "model/memory.h"

namespace ttmem {

// Who a process is. Strings are empty when unknown, and come from the job: escape them.
struct Identity {
  std::optional<int32_t> pid;  // As this host sees it; none if it is in a namespace that we cannot see.
  std::optional<int32_t> namespace_pid;  // Inside its container, if that differs.
  std::optional<uint32_t> uid;
  std::string user, command;
  std::string container, pod, pod_namespace, slurm_job;
  std::optional<uint32_t> rank, ranks;  // Of a job that spans hosts: its own, and how many there are.
  std::string program;  // `command` without its arguments: all that other users are told of it.

  // The only way in for a command, so that no secret is ever held. base/command_line.h gives its forms.
  void SetCommand(std::string_view text) {
    if (program.empty()) program = ProgramAndScript(text);
    command = MaskedCommand(text);
  }
};

}  // namespace ttmem
