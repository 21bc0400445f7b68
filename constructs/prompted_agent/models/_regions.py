"""The regions from which each model's inference profiles can be called.

They are the source regions on AWS's model cards, and what ListInferenceProfiles gave in October 2026.
"""

from typing import NamedTuple


class Profile(NamedTuple):
    prefix: str
    regions: tuple[str, ...]

    def plus(self, regions: str) -> "Profile":
        return Profile(self.prefix, (*self.regions, *regions.split()))

    def without(self, regions: str) -> "Profile":
        return Profile(self.prefix, tuple(each for each in self.regions if each not in regions.split()))


def _profile(prefix: str, regions: str) -> Profile:
    return Profile(prefix, tuple(regions.split()))


US_3 = _profile("us", "us-east-1 us-east-2 us-west-2")
US_4 = US_3.plus("us-west-1")
US = US_4.plus("ca-central-1 ca-west-1")
US_GOV = _profile("us-gov", "us-gov-east-1 us-gov-west-1")
CA = _profile("ca", "ca-central-1 ca-west-1")
EU_6 = _profile("eu", "eu-central-1 eu-north-1 eu-south-1 eu-south-2 eu-west-1 eu-west-3")
EU = EU_6.plus("eu-central-2 eu-west-2")
AU = _profile("au", "ap-southeast-2 ap-southeast-4")
AU_NZ = AU.plus("ap-southeast-6")
IN = _profile("in", "ap-south-1 ap-south-2")
JP = _profile("jp", "ap-northeast-1 ap-northeast-3")
APAC = _profile(
    "apac",
    """ap-east-2 ap-northeast-1 ap-northeast-2 ap-south-1 ap-southeast-1 ap-southeast-2 ap-southeast-3
    ap-southeast-4 ap-southeast-5 ap-southeast-7""",
)
GLOBAL = Profile("global", (*US.regions, *EU.regions, *APAC.regions)).plus(
    """af-south-1 ap-northeast-3 ap-south-2 ap-southeast-6 il-central-1 me-central-1 me-south-1 mx-central-1
    sa-east-1"""
)
