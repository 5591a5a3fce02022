from tests.text.readings import check, readings


@readings("""
    2049-10-01 | 二零四九年十月一日
    2019-2020年 | 二零一九到二零二零年
    2月2日有2个人 | 二月二日有两个人
    第2个 | 第二个
    2:30 | 两点三十分
    3/7 | 七分之三
    10-20% | 百分之十到二十
    2% | 百分之二
    $3.5亿 | 三点五亿美元
    300200000元 | 三亿零二十万元
    80m² | 八十平方米
    手机18612340000 | 手机幺八六幺二三四零零零零
    比分3:2 | 比分三比二
    90后住在302室 | 九零后住在三零二室
    手机卖了1999 | 手机卖了一千九百九十九
""")
def test_chinese_is_read(written, spoken):
    check(written, spoken, "zh")


@readings("""
    2個 | 兩個
    14:30 | 十四點三十分
""")
def test_traditional_chinese_keeps_its_characters(written, spoken):
    check(written, spoken, "zh-TW")


@readings("""
    1995/08/04 | 千九百九十五年八月四日
    3/5(月) | 三月五日月曜日
    4月〜6月 | 四月から六月
    ありがとう〜 | ありがとう〜
    0:05 | 零時五分
    2/3 | 三分の二
    5㎏ | 五キログラム
    60km/h | 時速六十キロメートル
    $3万 | 三万ドル
    03-1234-5678 | ゼロ三の一二三四の五六七八
""")
def test_japanese_is_read(written, spoken):
    check(written, spoken, "ja")


@readings("""
    고양이 4마리 | 고양이 네 마리
    20살 | 스무 살
    1번째와 12번째 | 첫 번째와 열두 번째
    3개월 | 삼개월
    제3장 | 제삼장
    3~5명 | 세 명에서 다섯 명
    6월 10일 | 유월 십일
    1950-10-09 | 천구백오십년 시월 구일
    10:30 | 열 시 삼십분
    2 3/4 | 이와 사분의 삼
    $5억 | 오억 달러
    010-1234-5678 | 공일공 일이삼사 오육칠팔
""")
def test_korean_is_read(written, spoken):
    check(written, spoken, "ko")


@readings("""
    Ngày 30/4 trời mưa | Ngày ba mươi tháng tư trời mưa
    2/9/1945 | ngày hai tháng chín năm một nghìn chín trăm bốn mươi lăm
    lúc 7h15 | lúc bảy giờ mười lăm phút
    19:00 | mười chín giờ
    2/3 | hai phần ba
    hạng 1 | hạng nhất
    35k | ba mươi lăm nghìn
    3tr5 | ba triệu năm trăm nghìn
    $2 triệu | hai triệu đô la
    5 tấn | năm tấn
    40 m2 | bốn mươi mét vuông
    0912 345 678 | không chín một hai, ba bốn năm, sáu bảy tám
""")
def test_vietnamese_is_read(written, spoken):
    check(written, spoken, "vi")


@readings("""
    26/01/1950 | छब्बीस जनवरी उन्नीस सौ पचास
    1857 में | अठारह सौ सत्तावन में
    10:30 बजे | साढ़े दस बजे
    10:20 बजे | दस बजकर बीस मिनट
    ७:०० | सात बजे
    3री और 8वीं | तीसरी और आठवीं
    3½ घंटे | साढ़े तीन घंटे
    5/7 | पाँच बटा सात
    ₹5 लाख | पाँच लाख रुपये
    ₹1.50 | एक रुपया पचास पैसे
    वह 5 रु. लाया। | वह पाँच रुपये लाया।
    9 m² | नौ वर्ग मीटर
    5 मीठे आम | पाँच मीठे आम
    यह 25 है। | यह पच्चीस है।
""")
def test_hindi_is_read(written, spoken):
    check(written, spoken, "hi")
