#pragma once
#include <cstdlib>
#define TUNE(name, value)                                                      \
  ([] {                                                                        \
    static const int64_t v =                                                   \
        std::getenv("T_" name) ? std::atoll(std::getenv("T_" name)) : (value); \
    return v;                                                                  \
  }())
