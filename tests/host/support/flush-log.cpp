// Linked into upstream's tests whose last line the checks read. llama.cpp prints its log from a thread, and a program
// that exits without waiting for that thread can lose the end.

#include "log.h"

namespace {

const struct FlushAtExit {
    ~FlushAtExit() { common_log_flush(common_log_main()); }
} flush_at_exit;

}  // namespace
