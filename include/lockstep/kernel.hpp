// Kernels: ordinary functions, run by a grid of threads on a GPU or the CPU. This is all that such a program includes.
#pragma once

#include <lockstep/benchmark.hpp>
#include <lockstep/buffer.hpp>
#include <lockstep/compile.hpp>
#include <lockstep/detail/array_argument.hpp>
#include <lockstep/device.hpp>
#include <lockstep/error.hpp>
#include <lockstep/kernel/vocabulary.hpp>
#include <lockstep/profile.hpp>
#include <lockstep/queue.hpp>
#include <lockstep/settings.hpp>
#include <lockstep/shaped.hpp>
#include <lockstep/stats.hpp>
#include <lockstep/verify.hpp>
