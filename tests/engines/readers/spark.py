"""spark.py EXPORT SQL...: prints the rows of each file's query as JSON, over the views that the manual gives."""

import json
import re
import sys
from pathlib import Path

from pyspark.sql import SparkSession

PAGE = Path(__file__).resolve().parents[3] / "docs/many-machines-sql.md"

settings = {
    "spark.master": "local[1]",
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": "1",
    # These shorten a run on so few rows.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}
spark = SparkSession.builder.config(map=settings).getOrCreate()
views = re.search(r"^for table in .*?\n\n", PAGE.read_text(), re.M | re.S)[0]
exec(views, {"spark": spark, "export": sys.argv[1]})
print(json.dumps([[row.asDict() for row in spark.sql(Path(path).read_text()).collect()] for path in sys.argv[2:]]))
