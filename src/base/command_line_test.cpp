#include "base/command_line.h"

#include <gtest/gtest.h>

namespace ttmem {
namespace {

using Words = std::vector<std::string>;

// In `text`, each secret is written as «secret».
void ExpectMasked(std::string (*mask)(std::string_view), std::string text) {
  std::string expected = text;
  for (size_t open; (open = expected.find("«")) != std::string::npos;)
    expected.replace(open, expected.find("»") + 2 - open, "***");
  for (const char* mark : {"«", "»"}) {
    for (size_t at; (at = text.find(mark)) != std::string::npos;) text.erase(at, 2);
  }
  EXPECT_EQ(mask(text), expected);
  EXPECT_EQ(mask(expected), expected);
}

TEST(MaskSecrets, KnowsNamesInEveryStyle) {
  for (const std::string name : {"api-key",     "api_key",   "apiKey",        "APIKey",
                                 "apikey",      "api-keys",  "key",           "token",
                                 "HF_TOKEN",    "hf-tokens", "PGPASSWORD",    "db.password",
                                 "pass",        "MYSQL_PWD", "client-secret", "AWS_SECRET_ACCESS_KEY",
                                 "credentials", "API_KEY_2", "HF_TOKEN_PROD", "cache-auth-token",
                                 "passphrase",  "auth"}) {
    EXPECT_EQ(MaskedCommand(Words{"x", "--" + name, "a b", "-v"}), "x --" + name + " *** -v");
    EXPECT_EQ(MaskedCommand(Words{"x", "--" + name + "=a b", "y"}), "x --" + name + "=*** y");
    EXPECT_EQ(MaskedCommand(Words{"env", name + "=1234", "y"}), "env " + name + "=*** y");
    ExpectMasked(MaskSecrets, "x --" + name + " «a» " + name + "=«b» y");
  }
}

TEST(MaskSecrets, LeavesAModelsOwnKeysAndTokens) {
  for (const char* text :
       {"x --max-tokens 128 --tokenizer gpt2 --token-file /run/t --key-dim 64 --tokens 5 --max_new_tokens=4k",
        "x --eos-token </s> --pad_token_id 0 --num-key-value-heads 8 --use-auth-token --port 80 --monkey 1",
        "env TOKENIZERS_PARALLELISM=false PWD=/home TOKEN= python hf_model_conversion_script.py key value",
        "pytest tests/test_token.py::test_key task-0123456789abcdefgh http://host:8000/a@b ssh://git@host/x",
        "KeyError: 'eos'", R"(x {"max_tokens": 5, "keyword": "a"})"}) {
    ExpectMasked(MaskSecrets, text);
  }
}

TEST(MaskSecrets, LooksInsideText) {
  for (const char* text :
       {R"(x --config {"model": "m", "api_key": "«a \" b»", "n": 1, "password":«12», "keys": [«"a", "b"»]})",
        R"(x "{\"token\": \"«a b»\"}" y)", "x --password '«a b»' --token \\\n  «c» y",
        "x --token '«cut short»", "curl -H 'Authorization: Bearer «a.b»' -H \"X-Api-Key: «c»\" y",
        "x Authorization: Basic «a=» y",
        "x postgres://ana:«p@ss»@db:5432/x s3://id:«a/b»@bucket https://«0123456789abcdef0123»@host",
        "x https://host/a?b=1&access_token=«c»&d=2&sig=«e» y", "don't --password '«a»' y",
        "x «sk-proj-0123456789abcdef» a=«hf_abcdefghijklmnopqrstuvwx»,«ghp_0123456789abcdefghij»",
        "x --api-key «a» «0123456789abcdef0» model", "x --env=HF_TOKEN=«a» y"}) {
    ExpectMasked(MaskSecrets, text);
  }
  EXPECT_EQ(MaskedCommand(Words{"sh", "-c", "HF_TOKEN=a python x.py --key \"b c\" -v"}),
            "sh -c HF_TOKEN=*** python x.py --key \"***\" -v");
  EXPECT_EQ(MaskedCommand(Words{"curl", "-H", "Cookie: a=1; b=2", "y"}), "curl -H Cookie: *** y");
  ExpectMasked(MaskSecrets, std::string(4000, 'x') + " redis://ana:«cut»");
}

TEST(MaskSecrets, TakesOnlyLiteralsFromSource) {
  for (const char* line :
       {"key = ttnn.linear(x, self.key, bias=None)", "attend(query=q, key=k, token=tokens[0])  # the key: k",
        R"(for name in ("query", "key", "value"): load(state["key"], name))",
        R"(print("token: ", f"key={k}"))", R"(if token: out = cache["a"])",
        R"(load("m", token="«a b»", api_key = f'«c»', n="d"))", R"(os.environ["HF_TOKEN"] = "«a»")",
        R"(key = os.getenv("API_KEY", "«a»"))", R"(password: str | None = """«a"b»""")",
        R"(get(url, headers={"Authorization": "«Bearer a»"}))",
        R"(os.system("serve --api-key «a»"), run(["--token", "«b»"]))",
        R"(get("https://a:«b»@c/?key=«d»"))"}) {
    ExpectMasked(MaskSecretsInSource, line);
  }
}

// Work that grew with the square of the length would not end in the time that tests are given.
TEST(MaskSecrets, TakesLongRepetitiveText) {
  for (const char* piece : {"key:", "key: a ", "://a:", "--key ", "\"KEY\",", "hf_", "tokens=1,", "key=["}) {
    std::string text;
    while (text.size() < 400'000) text += piece;
    for (const auto mask : {MaskSecrets, MaskSecretsInSource}) {
      const std::string once = mask(text);
      EXPECT_TRUE(mask(once) == once) << piece;
    }
  }
}

TEST(ProgramAndScript, LeavesOutEveryArgument) {
  const std::pair<Words, std::string> cases[] = {
      {{"python", "serve.py", "private"}, "python serve.py"},
      {{"/bin/python3.12", "-uB", "-X", "dev", "-Wignore", "a.py", "-m", "x"}, "/bin/python3.12 a.py"},
      {{"python", "-um", "vllm.entrypoints.api", "private"}, "python -m vllm.entrypoints.api"},
      {{"python", "-mpytest", "private"}, "python -m pytest"},
      {{"python", "-c", "private"}, "python -c"},
      {{"python", "-cprivate"}, "python -c"},
      {{"python", "-", "private"}, "python -"},
      {{"python", "--unknown", "private"}, "python"},
      {{"bash", "--norc", "-eo", "pipefail", "run.sh", "private"}, "bash run.sh"},
      {{"bash", "-lc", "private"}, "bash -c"},
      {{"sh", "-s", "private"}, "sh"},
      {{"./train", "private"}, "./train"},
      {{"worker: private title", "", ""}, "worker:"},
      {{"python serve.py private"}, "python serve.py"},
      {{}, ""}};
  for (const auto& [words, program] : cases) {
    EXPECT_EQ(ProgramAndScript(JoinWithNuls(words)), program);
    EXPECT_EQ(ProgramAndScript(MaskedCommand(words)), program);
  }
}

}  // namespace
}  // namespace ttmem
