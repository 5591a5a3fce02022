"""Japanese, in kanji numerals. How one sounds with its counter is left to the text's reader."""

from ttsdata.text.world.languages.east_asian import EastAsian, weekday_rule
from ttsdata.text.world.usage import Usage


class Japanese(EastAsian):
    rules = (weekday_rule("月火水木金土日", "曜日", "から"),)
    usage = Usage(
        names="%=パーセント; JPY=円; USD=ドル; GBP=ポンド; KRW=ウォン; CNY=元; INR=ルピー; °C=度",
        scales="万=万; 億=億; 兆=兆; 千=千; 百万=百万; 千万=千万",
        signs="&=アンド; +=プラス; -=から; × x=かける; :=対; /=毎; √=ルート; ÷=わる;"
        "±=プラスマイナス; 〒=郵便番号",
        equals="イコール",
        point="点",
        before_phones="電話 tel fax 携帯 〒 郵便番号; 番号 は",
        is_unspaced=True,
    )
    counters = "年月日時分秒"
    parts_of = "分の"
    conjunction = "と"

    def counted(self, digits: str, following: str) -> str:
        is_zero = digits == "0" and following[:1] in ("時", "度", "点")
        return "零" if is_zero else self.number(digits)

    def phone(self, groups: list[str]) -> str:
        return "の".join(map(self.digits, groups))
