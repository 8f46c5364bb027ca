"""A pool of workers, started in the way that the argument names, and one that is terminated."""

import multiprocessing
import sys
import time
from pathlib import Path


def work(index):
    return Path(f"part{index}").write_bytes(bytes(1000 + index))


def linger(started):
    work(99)
    started.set()
    time.sleep(600)


if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    pool = context.Pool(4, maxtasksperchild=5)
    print(pool.map(work, range(40), chunksize=1))
    pool.close()
    pool.join()
    started = context.Event()
    worker = context.Process(target=linger, args=(started,))
    worker.start()
    started.wait()
    worker.terminate()
    worker.join()
    print(worker.exitcode)
