// Searches among sorted elements `T`.

KERNEL find_points(const search_job job) {
  if (const i64 k = thread_number(); k < job.count)
    static_cast<i64*>(job.out)[k] = insertion_point(static_cast<const T*>(job.table), job.table_size,
                                                    static_cast<const T*>(job.values)[k], job.right);
}
