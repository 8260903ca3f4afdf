// Kernels: ordinary functions, run by a grid of threads on a GPU or the CPU. This is all that such a program includes.
#pragma once

#include <lockstep/buffer.hpp>
#include <lockstep/compile.hpp>
#include <lockstep/device.hpp>
#include <lockstep/error.hpp>
#include <lockstep/kernel/block.hpp>
#include <lockstep/kernel/grid.hpp>
#include <lockstep/kernel/print.hpp>
#include <lockstep/kernel/warp.hpp>
#include <lockstep/math.hpp>
#include <lockstep/queue.hpp>
#include <lockstep/settings.hpp>
#include <lockstep/span.hpp>
#include <lockstep/stats.hpp>
