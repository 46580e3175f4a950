// What may be told of a command line. The tracker links this too, so it uses the standard library alone.
//
// A command is given as its words with a NUL between them, as /proc has it, or as text in which spaces part
// them. The first is better, since it shows where a value with spaces ends.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ttmem {

// Puts *** in place of the values of flags, variables, JSON fields and headers that are named like secrets,
// of passwords in URLs, and of keys with a well-known shape. Masking twice changes nothing more.
std::string MaskSecrets(std::string_view command);
// The same, with spaces between the words: what is stored and shown.
std::string MaskedCommand(std::string_view command);
std::string MaskedCommand(const std::vector<std::string>& words);

// The same for a line of a program, in which only string literals can be secrets.
std::string MaskSecretsInSource(std::string_view line);

// A command without its arguments: "python serve.py", "python -m vllm.entrypoints.api", "bash -c", "./train".
std::string ProgramAndScript(std::string_view command);

std::string JoinWithNuls(const std::vector<std::string>& words);

}  // namespace ttmem
