"""How memory and time grow with the input, from one run of each job: memory.py

It needs about 30 GB free in TMPDIR, and 12 GB of memory to write the largest pickle.
"""

from measure import among_inputs, ours, peer

# By what makes their inputs. A job may read what an earlier one wrote, unless that is `out.*`.
JOBS = {
    "replay": ["sniff replay.pkl", "repair cut.pkl -o out.pkl"],
    "records": [
        "sniff big.tfrecord",
        "repair holes.tfrecord -o out.tfrecord",
        "repair cut.tfrecord.gz -o out.tfrecord.gz",
        "migrate runs --merge -o out.tfrecord",
        "migrate big.tfrecord --decode *_raw=float32 -o out.parquet",
    ],
    "stream": ["migrate stream.pkl -o steps.parquet", "migrate steps.parquet -o out.pkl"],
    "lines": ["migrate lines.jsonl -o lines.parquet", "migrate lines.parquet -o out.jsonl"],
    "array": [
        "migrate array.npy -o array.joblib",
        "migrate array.joblib -o array.npz",
        "migrate array.npz -o array.safetensors",
        "migrate array.safetensors -o out.npy",
    ],
}
WHOLE_TARGETS = ("pkl", "joblib", "npz", "parquet", "tfrecord")


def costs(maker, scale):
    with among_inputs([maker], scale):
        return [ours(job) for job in JOBS[maker]]


def main():
    print("| job | at 1x | at 10x | time |\n| --- | --- | --- | --- |")
    for maker, jobs in JOBS.items():
        for job, small, large in zip(jobs, costs(maker, 1), costs(maker, 10), strict=True):
            growth = large.seconds / small.seconds
            print(f"| `{job}` | {small} | {large} | {growth:.1f}x |", flush=True)
    print("\n| replay.pkl to | fixdata | memory beside pickle.load |\n| --- | --- | --- |")
    with among_inputs(["replay"]):
        loading = peer("import pickle; steps = pickle.load(open('replay.pkl', 'rb'))")
        for target in WHOLE_TARGETS:
            cost = ours(f"migrate replay.pkl -o out.{target}")
            print(f"| {target} | {cost} | {cost.megabytes / loading.megabytes:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
