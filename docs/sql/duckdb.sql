-- Makes DuckDB's views of a Parquet export. First: SET VARIABLE export = 'FOLDER';
CREATE OR REPLACE MACRO report(name) AS TABLE
  FROM read_parquet(getvariable('export') || '/' || name || '/*.parquet', union_by_name = true,
                    hive_partitioning = false);
CREATE OR REPLACE MACRO events(name) AS TABLE
  FROM read_parquet(getvariable('export') || '/' || name || '/*/*/*.parquet', hive_partitioning = true,
                    hive_types = {'host': VARCHAR, 'process': VARCHAR});

CREATE OR REPLACE VIEW layers AS FROM report('layers');
CREATE OR REPLACE VIEW layer_ancestors AS FROM report('layer_ancestors');
CREATE OR REPLACE VIEW range_events AS FROM events('range_events');
CREATE OR REPLACE VIEW gpu_events AS FROM events('gpu_events');
CREATE OR REPLACE VIEW file_events AS FROM events('file_events');
