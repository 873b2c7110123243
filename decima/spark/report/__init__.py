"""The report: from Spark event logs to one page of advice."""
