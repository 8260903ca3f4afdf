// A thread for each member of the set, and then one for each value.
#include "routines/contains/job.h"
#include "routines/gpu/block.h"
#include "routines/gpu/elements.h"
// This needs all of those.
#include "routines/contains/table.h"

typedef contains_job Job;

KERNEL(insert_members) {
  const Job job = JOB;
  if (thread_number() < job.set_size) insert(&job, thread_number());
}

KERNEL(look_up_values) {
  const Job job = JOB;
  if (thread_number() < job.count) look_up(&job, thread_number());
}
