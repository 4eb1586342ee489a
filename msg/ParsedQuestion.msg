# A job's question.
string job_id
Question question
