SELECT json_build_object('done', finished_at IS NOT NULL, 'message', error_message, 'detail', error_detail, 'hint', error_hint)
FROM json_to_record(?::json) given (job bigint) JOIN drover.jobs ON id = job
