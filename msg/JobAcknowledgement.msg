# The result of parsing a job.
string job_id
DetectionTargets detection_targets
string rejection_reason  # why the job is rejected, or empty
