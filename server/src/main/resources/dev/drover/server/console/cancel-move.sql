SELECT json_build_object('id', id) FROM json_to_record(?::json) given (id bigint), drover.cancel_move(id)
