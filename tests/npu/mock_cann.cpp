// The parts of CANN that the simulator leaves out: descriptor pools, the cache of prepared launches, and a kernel that
// can fail. Each call is logged.
#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

namespace {

struct Executor {
  const char* borrowed;
  std::string kept;
  int pool = 0;
};

std::mutex mutex;
std::string log_text;
std::map<uint64_t, Executor*> cache;
thread_local uint64_t key = 0;
bool is_caching = false;
// As in CANN, a pool belongs to the thread that opened it, until an executor carries it to the thread that runs it.
thread_local int pool = 0;
std::atomic<int> open_pools = 0;

void log(const std::string& event) {
  const std::lock_guard lock(mutex);
  log_text += event + "\n";
}

}  // namespace

extern "C" {

const char* take_log() {
  static std::string taken;
  const std::lock_guard lock(mutex);
  taken = std::move(log_text);
  log_text.clear();
  return taken.c_str();
}

size_t heap_in_use() { return mallinfo2().uordblks; }

void set_caching(bool on) { is_caching = on; }

int pools_in_use() { return open_pools; }

int InitHugeMemThreadLocal(void*, bool) {
  log("open");
  pool = 1;
  ++open_pools;
  return 0;
}

void UnInitHugeMemThreadLocal(void*, bool) {
  log("close");
  pool = 0;
}

void ReleaseHugeMem(void*, bool) {
  log("release");
  open_pools -= pool;
  pool = 0;
}

bool CanUsePTACache(const char* kernel) { return is_caching && kernel == std::string("aclnnMocked"); }
void InitPTACacheThreadLocal() {}
void UnInitPTACacheThreadLocal() { key = 0; }
void AddTensorAddrToCachedList(void*) {}
void SetPTAHashKey(uint64_t hash) { key = hash; }
Executor* PTAGetExecCache(uint64_t hash, uint64_t*) { return cache.count(hash) ? cache[hash] : nullptr; }

int aclnnMockedGetWorkspaceSize(void*, const char* text, int32_t status, void*, uint64_t* workspace,
                                Executor** executor) {
  log(std::string("prepare ") + text);
  if (status) return status;
  *workspace = 512;
  *executor = key ? cache[key] = new Executor{nullptr, text, pool} : new Executor{text, "", pool};
  return 0;
}

int aclDestroyAclOpExecutor(Executor* executor) {
  log("destroy");
  delete executor;
  return 0;
}

int aclnnMocked(void*, uint64_t, Executor* executor, void*) {
  const char* text = executor->borrowed ? executor->borrowed : executor->kept.c_str();
  if (std::strncmp(text, "quick", 5)) usleep(20'000);  // long enough for the op to return first
  log(std::string("run ") + text);
  pool = executor->pool;
  const int status = std::strcmp(text, "fails to run") ? 0 : 561000;
  if (executor->borrowed) delete executor;
  return status;
}
}
