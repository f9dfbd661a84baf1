SELECT to_json(drover.move_key("table"::regclass, key, "to"))
FROM json_to_record(?::json) given ("table" text, key text, "to" text)
