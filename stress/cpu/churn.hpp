#pragma once

namespace rigcheck {

// All that a freshly executed copy of rigcheck does for the churn kernel.
void answer_churn(int socket, int question);

}  // namespace rigcheck
