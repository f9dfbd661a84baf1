SELECT to_json(drover.rebalance(by => by, dry_run => "dryRun")) FROM json_to_record(?::json) given (by text, "dryRun" boolean)
