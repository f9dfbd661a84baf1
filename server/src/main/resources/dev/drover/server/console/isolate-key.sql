SELECT to_json(ARRAY(SELECT drover.move_slots("table"::regclass, (drover.locate("table"::regclass, key)).slot::text, "to")))
FROM json_to_record(?::json) given ("table" text, key text, "to" text)
