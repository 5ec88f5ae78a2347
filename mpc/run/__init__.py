"""Running a job: in two processes, in the clear, or with a partner on another host."""
