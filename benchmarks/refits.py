"""What refits cost: one fit, then 20 warm refits, as whole backtests of volume on the 40 stocks."""

from harness import FORETAPE, arguments, timed

parser = arguments(__doc__)
parser.add_argument("--model", default="auto")
parser.add_argument("--bars", default="stocks", help="a file or folder in DATA")
args = parser.parse_args()

command = [*FORETAPE, "backtest", args.data / args.bars, "--start", "2017-01-01", "--json"]
command += ["--target", "volume", "--model", args.model]
timed(*command)  # fills the compilation caches
once, often = timed(*command), timed(*command, "--refit", 46)  # the test has 960 dates
print(f"one fit    {once.seconds:6.1f} s {once.peak_megabytes:6.0f} MB")
print(f"20 refits  {often.seconds:6.1f} s {often.peak_megabytes:6.0f} MB  {often.seconds / once.seconds:.1f} fits")
