SELECT to_json(drover.rebalance(dry_run => "dryRun")) FROM json_to_record(?::json) given (by text, "dryRun" boolean)
